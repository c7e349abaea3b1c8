from representer.cli import main

main()
