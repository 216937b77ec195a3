"""What `monitor` does beyond scoring: events, evidence, a broker, and a memory of them."""
