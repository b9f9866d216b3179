from pytest_shipgate.cli import main

raise SystemExit(main())
