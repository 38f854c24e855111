import sys

from ivbandit.cli import main

sys.exit(main())
