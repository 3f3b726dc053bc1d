import sys

from dpops._tools.self_check import main

if __name__ == "__main__":
    sys.exit(main())
