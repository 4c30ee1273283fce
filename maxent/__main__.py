from maxent.command import main

main()
