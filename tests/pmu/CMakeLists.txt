add_custom_target(emulated)
