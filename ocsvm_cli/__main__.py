from ocsvm_cli.cli.main import run

run()
