from ebwatch.launcher import main

raise SystemExit(main())
