"""Gathers the manual's sources under build/, and has Sphinx make a site of them. Any warning fails the build."""

import argparse
import shutil
import sys
from pathlib import Path

from sphinx.cmd.build import build_main

from . import api, gallery, pages

BUILD = pages.ROOT / "build"
SOURCES, SITE = BUILD / "manual-sources", BUILD / "manual"


def main() -> int:
    argparse.ArgumentParser("python -m manual", description=f"Build the manual as a site in {SITE}.").parse_args()
    for folder in (SOURCES, SITE):  # Sphinx would keep removed pages, and warn only of those that changed.
        if folder.exists():
            shutil.rmtree(folder)
    pages.write(SOURCES)
    api.write(SOURCES)
    gallery.write(SOURCES)
    options = ["--fail-on-warning", "--quiet", "--conf-dir", Path(__file__).parent, "--doctree-dir", SOURCES / ".trees"]
    status = build_main([str(argument) for argument in (*options, SOURCES, SITE)])
    print("The build failed: see the warnings above." if status else f"Open {(SITE / 'index.html').as_uri()}")
    return status


if __name__ == "__main__":  # The gallery's workers import this file again.
    sys.exit(main())
