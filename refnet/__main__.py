from refnet.cli import main

raise SystemExit(main())
