"""The one requirement that setup.cfg cannot state: no marker tells musl from glibc, and PoCL has
wheels only for glibc."""

import configparser
import platform
import sys

from setuptools import setup

settings = configparser.ConfigParser(interpolation=None)
settings.read("setup.cfg", encoding="utf-8")
required = settings["options"]["install_requires"].strip().splitlines()
if sys.platform == "linux" and platform.libc_ver()[0] != "glibc":
    required = [line for line in required if not line.startswith("pocl-binary-distribution")]
setup(install_requires=required)
