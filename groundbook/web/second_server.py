"""The second process of `groundbook serve`, on the channels that it inherits."""

import os
import sys
from multiprocessing.connection import Connection

import django

if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "groundbook.settings")
    django.setup()

    from groundbook.web.second_process import serve
    from groundbook.web.startup import prepare_to_answer

    prepare_to_answer()
    serve([Connection(int(handle)) for handle in sys.argv[1:]])
