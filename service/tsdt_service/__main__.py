from tsdt_service._cli import app

app(prog_name="tsdt")
