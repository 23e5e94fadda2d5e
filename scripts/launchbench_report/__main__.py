import sys

from launchbench_report.cli import main

if __name__ == "__main__":
    sys.exit(main())
