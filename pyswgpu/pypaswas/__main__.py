from pyswgpu.pypaswas.main import run

run()
