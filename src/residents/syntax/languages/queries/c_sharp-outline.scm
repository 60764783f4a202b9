(attribute_list) @attribute
[(field_declaration) (event_field_declaration) (variable_declaration)] @wrapper
[(block) (arrow_expression_clause)] @hidden

[(method_declaration name: (_) @name) (local_function_statement name: (_) @name)] @method
(constructor_declaration name: (_) @name parameters: (_) @parameters) @constructor
(property_declaration name: (_) @name [(accessor_list) (arrow_expression_clause)] @body) @variable
[(variable_declarator name: (_) @name) (enum_member_declaration name: (_) @name)] @variable

[(class_declaration name: (_) @name) (struct_declaration name: (_) @name) (interface_declaration name: (_) @name)
 (enum_declaration name: (_) @name) (record_declaration name: (_) @name) (delegate_declaration name: (_) @name)] @class
(_ name: (_) @name (base_list [(identifier) (qualified_name) (generic_name)] @base))
