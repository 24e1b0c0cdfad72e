from tacwright.cli import main

main()
