from pyswgpu.cli.main import run

run()
