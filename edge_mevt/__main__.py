from edge_mevt.cli.main import main

main()
