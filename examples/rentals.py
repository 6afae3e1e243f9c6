"""Prints a made-up table of bicycles rented by the hour, for the guide."""

import random

rng = random.Random(0)
print("hour,sky,temperature,rides")
for row in range(5000):
    hour, temperature = row % 24, round(rng.uniform(0, 30), 1)
    sky = rng.choice(["clear", "clear", "mist", "rain"])
    usual = 10 if hour < 6 else 60 if sky == "rain" else 220 if temperature > 12 else 120
    print(hour, sky, temperature, round(usual * rng.lognormvariate(0, 0.2)), sep=",")
