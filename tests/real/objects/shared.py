"""What the agents here share."""

from pathlib import Path

INSTRUCTIONS = "You report the weather."


def get_weather(city: str) -> str:
    """Looks up a city's weather.

    Args:
        city: Its name.
    """
    return {"Oslo": "snowy", "Lima": "sunny"}[city]


def chooser(agents):
    """Lets one worker serve all the objects of a file, since importing a framework is slow."""
    return lambda: agents[Path("chosen.txt").read_text()]
