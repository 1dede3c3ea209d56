"""The `pyswgpu` command."""

from pyswgpu.base import interrupts


def run() -> None:
    interrupts.take_over()  # before the imports, which take a while
    from pyswgpu.cli import main

    main.run()


if __name__ == "__main__":
    run()
