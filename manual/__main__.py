"""Gathers the manual's sources under build/, and has Sphinx make a site of them. Any warning fails the build."""

import argparse
import shutil
import sys
from pathlib import Path

from sphinx.cmd.build import build_main

from . import api, gallery, pages
from .other_hosts import loaded_from_other_hosts

BUILD = pages.ROOT / "build"
SOURCES, SITE = BUILD / "manual-sources", BUILD / "manual"


def main() -> None:
    argparse.ArgumentParser("python -m manual", description=f"Build the manual as a site in {SITE}.").parse_args()
    for folder in (SOURCES, SITE):  # Sphinx would keep removed pages, and warn only of those that changed.
        if folder.exists():
            shutil.rmtree(folder)
    pages.write(SOURCES)
    api.write(SOURCES)
    gallery.write(SOURCES)
    options = ["--fail-on-warning", "--quiet", "--conf-dir", Path(__file__).parent, "--doctree-dir", SOURCES / ".trees"]
    if build_main([str(argument) for argument in (*options, SOURCES, SITE)]):
        sys.exit("The build failed: see the messages above.")
    if loaded := loaded_from_other_hosts(SITE):
        sys.exit("\n".join(["The site must load nothing from other hosts, but:", *loaded]))
    print(f"Open {(SITE / 'index.html').as_uri()}")


if __name__ == "__main__":  # The gallery's workers import this file again.
    main()
