"""The steps of a call, and how a package's functions come to be."""
