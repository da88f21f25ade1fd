"""How clients reach a cluster and log in: TLS, SASL and OAuth."""
