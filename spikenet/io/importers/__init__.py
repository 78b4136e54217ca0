"""Models from the files of other tools. The library of an extra is imported only when a file is read."""
