#!/usr/bin/env python
"""Django's management commands, with the embedded services running for as long as one needs them."""

import os
import sys

from django.core.management import execute_from_command_line

from groundbook.embedded import Services

if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "groundbook.settings")
    with Services.configured():
        execute_from_command_line(sys.argv)
