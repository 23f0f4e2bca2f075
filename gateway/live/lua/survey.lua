-- Which generation Redis holds, if any, and whether the server is fit to hold it.
local found = redis.call('HMGET', marker, 'number', 'run_id')
local current = found[2] == server_fact('server', 'run_id') and found[1] or 0
local evicts = server_fact('memory', 'maxmemory') ~= '0' and server_fact('memory', 'maxmemory_policy') ~= 'noeviction'
local primary = server_fact('replication', 'role') == 'master'
return '{"now_ms":' .. now .. ',"generation":' .. current .. ',"evicts":' .. tostring(evicts)
  .. ',"primary":' .. tostring(primary) .. '}'
