from ciview.cli import main

main()
