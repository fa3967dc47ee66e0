"""The stage that prints a plan as the files of a package."""
