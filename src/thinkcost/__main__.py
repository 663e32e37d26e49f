from thinkcost.cli.main import launch

launch()
