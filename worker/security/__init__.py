"""How clients reach a cluster and log in, and why they cannot: TLS, SASL and OAuth."""
