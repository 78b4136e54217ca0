__version__ = "0.2.0"

#: The bits of a run are promised within one numerics version. It is raised at most once for a release.
NUMERICS_VERSION = 2
