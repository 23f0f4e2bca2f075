# Who may call the OPA server. Without this, anyone who can reach it can replace its policy.
package system.authz

default allow := false

allow if {
	input.method == "GET"
	input.path == ["health"]
}

allow if {
	token := opa.runtime().env.GATEWAY_TOKEN
	token != ""
	crypto.hmac.equal(input.identity, token)
	_is_the_gateways_work
}

_is_the_gateways_work if {
	input.method == "GET"
	input.path == ["v1", "policies"]
}

# Each revision of the pack has a root of its own.
_is_the_gateways_work if {
	input.method in {"policies": {"PUT", "DELETE"}, "data": {"POST"}}[input.path[1]]
	startswith(input.path[2], "pehra_")
}
