"""`python -m csimnb`."""

import sys

from csimnb.cli import main

sys.exit(main())
