from thinkcost.cli.main import launch

raise SystemExit(launch())
