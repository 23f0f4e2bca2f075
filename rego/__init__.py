"""The policy pack. This module only lets the gateway find the Rego files once installed."""
