# Debian's Python, which has Debian's packages.
retrial_python_tests(/usr/bin/python3)
