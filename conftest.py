pytest_plugins = ["tests.fixtures", "tests.installation", "tests.mailbox", "tests.mysql"]
