from thinkcost.cli.main import main

raise SystemExit(main())
