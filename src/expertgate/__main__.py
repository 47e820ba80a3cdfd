from expertgate.cli import main

main()
