name: tsdt

services:
  tsdt:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    environment:
      TSDT_WRITE_TOKEN: ${TSDT_WRITE_TOKEN:?set it to a long random string}
      TSDT_READ_TOKEN: ${TSDT_READ_TOKEN:-}
    ports:
      - 127.0.0.1:8000:8000
    volumes:
      - data:/data
    cap_drop: [ALL]
    restart: unless-stopped
    stop_grace_period: 1m

volumes:
  data:
