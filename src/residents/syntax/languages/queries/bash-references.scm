[(command_name (word) @use) (variable_name) @use]
(variable_assignment name: (_) @label)

(function_definition) @scope
(declaration_command "local" [(variable_name) @bound (variable_assignment name: (_) @bound)])
