"""Tell the test what ebwatch ought to find out by itself."""

import os


def note(name, value):
    with open(os.path.join(os.environ["FACTS"], name), "a") as file:
        print(value, file=file)
