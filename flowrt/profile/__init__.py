"""What a trace says about its run. Private; never imports the engine or the traced program."""
