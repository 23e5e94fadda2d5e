import sys

from launchbench.judge.cli import main

sys.exit(main())
