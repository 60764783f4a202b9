(declaration_command) @wrapper
[(command) (do_group)] @hidden

(function_definition name: (_) @name) @function
(variable_assignment name: (variable_name) @name) @variable
