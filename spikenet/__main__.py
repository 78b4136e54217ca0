from .cli import process

raise SystemExit(process())
