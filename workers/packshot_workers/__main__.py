from packshot_workers.cli import main

main()
