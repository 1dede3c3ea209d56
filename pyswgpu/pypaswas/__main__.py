"""The `pypaswas` command."""

from pyswgpu.base import interrupts


def run() -> None:
    interrupts.take_over()  # before the imports, which take a while
    from pyswgpu.pypaswas import main

    main.run()


if __name__ == "__main__":
    run()
