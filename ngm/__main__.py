from ngm.cli import main

main()
