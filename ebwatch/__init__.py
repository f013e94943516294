"""A terminal monitor for running EasyBuild builds."""

__version__ = "0.2.0"
