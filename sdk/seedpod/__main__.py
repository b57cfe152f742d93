from seedpod.cli.main import main

main()
