from flowrt.cli import main

raise SystemExit(main())
